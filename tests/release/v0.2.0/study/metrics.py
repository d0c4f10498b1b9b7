def largest(V, W, H):
    return (W @ H).max()
