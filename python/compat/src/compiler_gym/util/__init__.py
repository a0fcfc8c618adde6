"""The modules that scripts import from CompilerGym's package of this name."""
