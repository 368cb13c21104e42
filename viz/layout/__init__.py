"""From a Circuit to a Picture: how much to show, where each part goes, and its shapes."""
