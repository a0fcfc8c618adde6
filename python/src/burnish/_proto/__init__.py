"""The messages of `burnish serve`, which `make proto` generates."""
