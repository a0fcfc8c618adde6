package install

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"gopkg.in/ini.v1"

	"github.com/burnish-rl/burnish/internal/fault"
)

const defaultIndex = "https://pypi.org/simple"

// pipSettings holds pip's options by their long names, as `pip install` would see them.
type pipSettings map[string]string

// readPipSettings follows "Configuration" in pip's manual: later files override
// earlier ones, [install] overrides [global], and PIP_ variables override both.
func readPipSettings() (pipSettings, error) {
	var files []*ini.File
	for _, path := range pipFiles() {
		text, err := os.ReadFile(path)
		if err != nil {
			continue // pip passes over a file that it cannot open
		}
		file, err := ini.LoadSources(ini.LoadOptions{AllowPythonMultilineValues: true, IgnoreInlineComment: true, IgnoreContinuation: true}, text)
		if err != nil {
			// The parser's message quotes the line, which may hold a password.
			return nil, fault.Inputf("%q is not a valid pip configuration file; `pip config list` shows where", path)
		}
		files = append(files, file)
	}
	settings := pipSettings{}
	for _, section := range []string{"global", "install"} {
		for _, file := range files {
			for _, key := range file.Section(section).Keys() {
				settings.set(key.Name(), key.Value())
			}
		}
	}
	for _, pair := range os.Environ() {
		name, value, _ := strings.Cut(pair, "=")
		if option, ok := strings.CutPrefix(name, "PIP_"); ok {
			settings.set(option, value)
		}
	}
	return settings, nil
}

func (s pipSettings) set(name, value string) {
	if value = strings.TrimSpace(value); value != "" {
		s[strings.TrimPrefix(strings.ReplaceAll(strings.ToLower(name), "_", "-"), "--")] = value
	}
}

func (s pipSettings) enabled(name string) bool {
	switch strings.ToLower(s[name]) {
	case "1", "y", "yes", "t", "true", "on":
		return true
	}
	return false
}

// pipFiles lists the configuration files, weakest first.
func pipFiles() []string {
	named := os.Getenv("PIP_CONFIG_FILE")
	if named == os.DevNull {
		return nil
	}
	global, user, base := pipFolders()
	folders := global
	if _, err := os.Stat(named); err != nil {
		folders = append(folders, user...)
	}
	folders = append(folders, cmp.Or(os.Getenv("VIRTUAL_ENV"), os.Getenv("CONDA_PREFIX")))
	var files []string
	for _, folder := range folders {
		if filepath.IsAbs(folder) {
			files = append(files, filepath.Join(folder, base))
		}
	}
	return append(files, named)
}

func pipFolders() (global, user []string, base string) {
	home, _ := os.UserHomeDir() // without one the folders are relative, and left out
	switch runtime.GOOS {
	case "windows":
		return []string{filepath.Join(os.Getenv("ProgramData"), "pip")},
			[]string{filepath.Join(home, "pip"), filepath.Join(os.Getenv("APPDATA"), "pip")}, "pip.ini"
	case "darwin":
		current := filepath.Join(home, "Library", "Application Support", "pip")
		if _, err := os.Stat(current); err != nil {
			current = filepath.Join(home, ".config", "pip")
		}
		return []string{"/Library/Application Support/pip"}, []string{filepath.Join(home, ".pip"), current}, "pip.conf"
	}
	for _, dir := range filepath.SplitList(cmp.Or(os.Getenv("XDG_CONFIG_DIRS"), "/etc/xdg")) {
		global = append(global, filepath.Join(dir, "pip"))
	}
	config := cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config"))
	return append(global, "/etc"), []string{filepath.Join(home, ".pip"), filepath.Join(config, "pip")}, "pip.conf"
}
