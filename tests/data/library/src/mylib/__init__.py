from mylib.launching import launch

__all__ = ["launch"]
