"""What comparisons of any kind share: their rows, their results and the tests between them."""
