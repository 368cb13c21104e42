def size_of(wire):
    return ""
