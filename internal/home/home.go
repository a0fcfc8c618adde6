// Package home names the folders where burnish keeps things between runs. It
// creates nothing and does not know what they hold.
package home

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
)

// Env is the environment variable that moves both folders.
const Env = "BURNISH_HOME"

// Cache returns the folder for what is safe to delete: measurements and downloads.
func Cache() (string, error) { return folder("cache", os.UserCacheDir) }

// Data returns the folder for what cannot be made again.
func Data() (string, error) { return folder("data", userDataDir) }

func folder(kind string, system func() (string, error)) (string, error) {
	if root := os.Getenv(Env); root != "" {
		return filepath.Abs(filepath.Join(root, kind))
	}
	root, err := system()
	if err != nil {
		return "", fmt.Errorf("no %s folder: %w; set %s", kind, err, Env)
	}
	return filepath.Join(root, "burnish"), nil
}

func userDataDir() (string, error) {
	if runtime.GOOS == "darwin" || runtime.GOOS == "windows" {
		return os.UserConfigDir()
	}
	// The XDG specification says to ignore a relative path.
	if dir := os.Getenv("XDG_DATA_HOME"); filepath.IsAbs(dir) {
		return dir, nil
	}
	dir, err := os.UserHomeDir()
	return filepath.Join(dir, ".local", "share"), err
}
