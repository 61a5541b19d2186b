"""What `AutoAdapt` works out from its stored rows now and then, in NumPy."""
