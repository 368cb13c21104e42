"""What an exercise asks, and how an entry is marked: the same for paper, quiz and `grade`."""
