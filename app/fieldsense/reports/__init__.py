"""One self-contained page of what training, an evaluation or a comparison found."""
