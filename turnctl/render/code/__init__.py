"""Source code with its changes, as rows of coloured text. `show` prints them and `review` draws them."""
