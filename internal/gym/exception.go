package gym

import (
	"slices"
	"strings"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/python"
)

// longestText bounds an exception's message, which may quote a whole array.
const longestText = 600

// exception is one that Python raised.
type exception struct {
	// Kinds are its class and that class's bases.
	Kinds []string
	Text  string
	// Place is the file and line that raised it, and Module the one that an import did not find.
	Place, Module string
}

func (e *exception) is(kind string) bool { return slices.Contains(e.Kinds, kind) }

func (e *exception) text() string {
	text := strings.Join(strings.Fields(e.Text), " ")
	if len(text) > longestText {
		return strings.ToValidUTF8(text[:longestText], "") + "…"
	}
	return text
}

func (e *exception) Error() string {
	if e.is("MisfitError") {
		return e.text()
	}
	said := "Python raised " + e.Kinds[0]
	if e.Place != "" {
		said += " at " + e.Place
	}
	return strings.TrimSuffix(said+": "+e.text(), ": ")
}

// refusal explains an exception from the making of an environment, which the user's
// name, options or installation caused.
func (e *exception) refusal(interpreter string) error {
	const other = "or name another in " + python.Env
	switch text := strings.TrimRight(e.text(), ". "); {
	case e.is("ModuleNotFoundError") && (e.Module == "gymnasium" || e.Module == "numpy"):
		return fault.Inputf("the Python %s has no gymnasium; run `%[1]s -m pip install gymnasium`, %s", interpreter, other)
	case e.is("DependencyNotInstalled") || e.is("ModuleNotFoundError"):
		return fault.Inputf("%s; the Python is %s: install what it lacks, %s", text, interpreter, other)
	case e.is("UnregisteredEnv"):
		return fault.Inputf("%s (if a package registers it, write gym:MODULE:ID)", text)
	case e.is("DeprecatedEnv"):
		return fault.Inputf("%s", text)
	}
	return fault.Inputf("%w", e)
}
