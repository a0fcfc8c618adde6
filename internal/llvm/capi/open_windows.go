package capi

import "errors"

func open(string) (uintptr, error) { return 0, errors.New("libLLVM is not supported on Windows") }

func lookUp(uintptr, string) uintptr { return 0 }
