"""The release of CompilerGym whose API this package has."""

__version__ = "0.2.5"
