"""What a generic chain gains afterwards: groups, persons and appearance."""
