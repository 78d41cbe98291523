"""The method of Liao, Ting and Xiao (2017) as printed, one file for each stage.

The stages work on the pictures that `grid` makes, and give their constants in pixels, as the paper does. Rows are the
paper's z and columns its y. docs/cervical-published.md lists where the print had to be interpreted.
"""
