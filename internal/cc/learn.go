package cc

import (
	"errors"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/burnish-rl/burnish/internal/cc/linkmap"
	"github.com/burnish-rl/burnish/internal/llvm/argv"
)

// lastObject is the name, among a unit's uses, of the symbols of the object that it made last.
const lastObject = "object"

// origin is a unit that made an object.
type origin struct{ Unit, Source, Output string }

// id names the builds of a source that share a recipe, and therefore what is learnt from their links.
func (u *unit) id() string { return digest(u.record.Source, u.key) }

func (u *unit) learns() bool { return u.separable && u.settings.Learn }

// remember notes the unit's object, so that a link can tell whose it is, even in an archive.
func (u *unit) remember() {
	if !u.learns() {
		return
	}
	symbols, err := linkmap.ReadSymbols(u.object)
	if err != nil {
		return
	}
	u.store.put(symbols, uses, u.id(), lastObject)
	own := origin{u.id(), u.record.Source, u.record.Output}
	u.store.put(own, origins, strconv.Itoa(len(u.object)), digest(u.object), digest(own))
}

// recall sets what links have taken from the unit's object. A symbol counts as used if any image uses it.
func (u *unit) recall() {
	if !u.learns() {
		return
	}
	for _, path := range u.settings.Maps {
		if err := u.learnFromMap(path); err != nil && !errors.Is(err, os.ErrNotExist) && u.build.First(path) {
			u.warn("%s: %v; name the file that the linker's -Map writes", path, err)
		}
	}
	entries, _ := os.ReadDir(u.store.path(uses, u.id()))
	used := map[string]bool{}
	for _, entry := range entries {
		var one linkmap.Use
		if entry.Name() == lastObject || !u.store.get(&one, uses, u.id(), entry.Name()) {
			continue
		}
		for _, symbol := range slices.Concat(one.Used, one.Unused) {
			_, here := slices.BinarySearch(one.Used, symbol)
			used[symbol] = used[symbol] || here
		}
	}
	if len(used) == 0 {
		return
	}
	u.use = &linkmap.Use{}
	for _, symbol := range slices.Sorted(maps.Keys(used)) {
		if used[symbol] {
			u.use.Used = append(u.use.Used, symbol)
		} else {
			u.use.Unused = append(u.use.Unused, symbol)
		}
	}
}

// learnFromMap reads the map of a link that did not go through burnish. Its objects may be gone, and
// its working folder is not known, so it finds the object by name and takes the symbols that were noted for it.
func (u *unit) learnFromMap(path string) error {
	text, err := os.ReadFile(path)
	if err != nil || len(text) == 0 { // a linker may be writing it
		return err
	}
	m, err := linkmap.Parse(text)
	if err != nil {
		return err
	}
	var symbols linkmap.Symbols
	linked, err := os.Stat(path)
	compiled, compiledErr := os.Stat(u.store.path(uses, u.id(), lastObject))
	if err != nil || compiledErr != nil || linked.ModTime().Before(compiled.ModTime()) || !u.store.get(&symbols, uses, u.id(), lastObject) {
		return nil
	}
	kept := map[string]bool{}
	for file, sections := range m.Kept() {
		if namesObject(file, u.record.Output) {
			maps.Copy(kept, sections) // with two of one name, too much is counted, which is safe
		}
	}
	u.teach(origin{Unit: u.id()}, path, symbols.Use(kept))
	return nil
}

func namesObject(file, object string) bool {
	file, member := linkmap.Split(file)
	if member != "" {
		return filepath.Base(member) == filepath.Base(object)
	}
	file = filepath.ToSlash(filepath.Clean(file))
	for strings.HasPrefix(file, "../") {
		file = file[len("../"):]
	}
	return strings.HasSuffix(filepath.ToSlash(object), "/"+strings.TrimPrefix(file, "/"))
}

func (c *call) teach(o origin, image string, use linkmap.Use) (news bool) {
	// An image that takes nothing says nothing of the ones that the object was made for.
	if news = len(use.Used) > 0 && c.store.put(use, uses, o.Unit, digest(image)); news {
		c.restamp(o.Source)
	}
	return news
}

// learnFromLink finds burnish's objects in a link that has just ended, by their content.
func (c *call) learnFromLink(mapPath string) (news bool) {
	text, _ := os.ReadFile(mapPath)
	m, _ := linkmap.Parse(text) // without a map there is nothing to learn
	image := c.project.abs(c.Product(""))
	members := map[string][]linkmap.Member{}
	for file, kept := range m.Kept() {
		path, name := linkmap.Split(file)
		if _, err := os.Stat(file); err == nil {
			path, name = file, ""
		}
		if _, read := members[path]; !read {
			members[path], _ = linkmap.Members(path)
		}
		for _, member := range members[path] {
			if filepath.Base(member.Name) != filepath.Base(name) {
				continue
			}
			object, makers := c.originsOf(member, c.project.abs(path))
			for _, o := range makers {
				if symbols, err := linkmap.ReadSymbols(object); err == nil {
					news = c.teach(o, image, symbols.Use(kept)) || news
				}
			}
		}
	}
	return news
}

// linksOwnObject reports whether a link has an input that could learn from it.
func (c *call) linksOwnObject(args []argv.Arg) bool {
	for i := range args {
		members, _ := linkmap.Members(argv.LinkedFile(args, i)) // the linker will say what is wrong with it
		for _, member := range members {
			if _, makers := c.originsOf(member, ""); len(makers) > 0 {
				return true
			}
		}
	}
	return false
}

// originsOf returns the units that made an object. When several projects have made the
// same one, it takes those that wrote it nearest to the file that was linked or to the image.
func (c *call) originsOf(member linkmap.Member, path string) (object []byte, nearest []origin) {
	length := strconv.FormatInt(member.Size, 10)
	if _, err := os.Stat(c.store.path(origins, length)); err != nil {
		return nil, nil // so most files of a link are never read
	}
	object, _ = member.Read(math.MaxInt64)
	content, best := digest(object), 0
	entries, _ := os.ReadDir(c.store.path(origins, length, content))
	for _, entry := range entries {
		var o origin
		if !c.store.get(&o, origins, length, content, entry.Name()) {
			continue
		}
		shared := max(sharedFolders(o.Output, path), sharedFolders(o.Output, c.project.abs(c.Product(""))))
		if shared > best {
			nearest, best = nil, shared
		}
		if shared == best {
			nearest = append(nearest, o)
		}
	}
	return object, nearest
}

func sharedFolders(a, b string) (n int) {
	for i := 0; i < min(len(a), len(b)) && a[i] == b[i]; i++ {
		if os.IsPathSeparator(a[i]) {
			n++
		}
	}
	return n
}
