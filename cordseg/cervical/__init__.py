"""The cervical T2 workflow, after Liao, Ting and Xiao (2017): arrays in, frozen dataclasses out."""
