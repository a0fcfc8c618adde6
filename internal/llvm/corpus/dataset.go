package corpus

import (
	"iter"
	"math/rand/v2"
	"net/url"
	"os"
	"strings"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/llvm/compdb"
)

// Kind says where a dataset's programs come from.
type Kind string

// The kinds of dataset.
const (
	Embedded  Kind = "built-in"
	Generated Kind = "generator"
	Published Kind = "download"
	Local     Kind = "local"
)

// Dataset is a list of programs.
type Dataset struct {
	// Name is a URI, from which OpenDataset gives the same dataset again.
	Name        string `json:"name"`
	Kind        Kind   `json:"kind"`
	Description string `json:"description"`
	License     string `json:"license,omitempty"`
	// Size is the number of programs. For a download it is what the publisher states.
	Size int64 `json:"size"`

	store store
	flags []string
}

// store holds a dataset's programs.
type store interface {
	// index returns their number, and a way to get each.
	index() (int64, func(int64) (*Program, error), error)
	// program returns the one with this path below the dataset's name.
	program(path string, query url.Values) (*Program, error)
}

// Datasets lists the datasets that have a name.
func Datasets() []*Dataset {
	all := []*Dataset{builtinDataset(), csmithDataset(), stressDataset()}
	for _, p := range publications() {
		all = append(all, p.dataset())
	}
	return all
}

// ShortName is Name without its scheme.
func (d *Dataset) ShortName() string {
	_, short, _ := strings.Cut(d.Name, "://")
	return short
}

func named(short string) *Dataset {
	for _, d := range Datasets() {
		if d.ShortName() == short {
			return d
		}
	}
	return nil
}

func unknownDataset(name, short string) error {
	var names []string
	for _, d := range Datasets() {
		names = append(names, d.ShortName())
	}
	return fault.Inputf("%s: there is no such file or dataset; %s`burnish corpus` lists the datasets", name, fault.Suggestion(short, names))
}

// OpenDataset returns the dataset of this name or URI, the programs in a
// folder, or those of a compile_commands.json. Flags are added to each program's.
func OpenDataset(name string, flags ...string) (*Dataset, error) {
	d, err := openDataset(name)
	if err == nil {
		d.flags = flags
	}
	return d, err
}

func openDataset(name string) (*Dataset, error) {
	// `burnish corpus bitcode npb-v0 -o npb-v0` must not change what the name means.
	if _, err := os.Stat(name); err == nil && named(name) == nil {
		return openLocal(name)
	}
	u, err := parseURI(name)
	if err != nil {
		return nil, err
	}
	if u.file || u.path == "" {
		if err := u.takesOnly(name); err != nil {
			return nil, err
		}
	}
	if u.file {
		return openLocal(u.path)
	}
	d := named(u.dataset)
	if d == nil {
		return nil, unknownDataset(name, u.dataset)
	}
	if u.path != "" {
		return nil, fault.Inputf("%s is one program; its dataset is %s", name, d.Name)
	}
	return d, nil
}

// IsDataset reports whether a name is meant for OpenDataset rather than for Open.
func IsDataset(name string) bool {
	if info, err := os.Stat(name); err == nil {
		return info.IsDir() || compdb.Is(name)
	}
	u, err := parseURI(name)
	if err == nil && u.file {
		return !u.query.Has("file") && !isProgramFile(u.path)
	}
	return err == nil && u.path == "" && !isProgramFile(name)
}

// Programs yields the programs in a fixed order, and stops after an error. A
// generator has 2^32 of them.
func (d *Dataset) Programs() iter.Seq2[*Program, error] {
	return func(yield func(*Program, error) bool) {
		count, at, err := d.index()
		if err != nil {
			yield(nil, err)
			return
		}
		for i := range count {
			if p, err := at(i); !yield(p, err) || err != nil {
				return
			}
		}
	}
}

// First returns the first programs, or all if there are no more than that.
func (d *Dataset) First(most int64) ([]*Program, error) {
	var programs []*Program
	for p, err := range d.Programs() {
		if err != nil || int64(len(programs)) >= most {
			return programs, err
		}
		programs = append(programs, p)
	}
	return programs, nil
}

// Random draws a program.
func (d *Dataset) Random(r *rand.Rand) (*Program, error) {
	count, at, err := d.index()
	if err != nil {
		return nil, err
	}
	return at(r.Int64N(count))
}

func (d *Dataset) index() (int64, func(int64) (*Program, error), error) {
	count, at, err := d.store.index()
	return count, func(i int64) (*Program, error) {
		p, err := at(i)
		if err != nil {
			return nil, err
		}
		return p.withFlags(d.flags, "")
	}, err
}

// list is a store of programs that are all known.
type list struct {
	name     string
	programs []*Program
}

func (l list) index() (int64, func(int64) (*Program, error), error) {
	return int64(len(l.programs)), func(i int64) (*Program, error) { return l.programs[i], nil }, nil
}

func (l list) program(path string, _ url.Values) (*Program, error) {
	var paths []string
	for _, p := range l.programs {
		if p.Name == l.name+"/"+path {
			return p, nil
		}
		paths = append(paths, strings.TrimPrefix(p.Name, l.name+"/"))
	}
	return nil, unknownProgram(l.name, path, paths)
}

func unknownProgram(dataset, path string, paths []string) error {
	return fault.Inputf("%[1]s has no program %[2]q; %[3]s`burnish corpus list %[1]s` shows them", dataset, path, fault.Suggestion(path, paths))
}
