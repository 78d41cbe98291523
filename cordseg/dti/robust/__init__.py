"""The default method: the paper's stages, made to find the cord unaided and to answer "none" where that is true."""
