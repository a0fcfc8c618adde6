package record

import (
	"encoding/hex"
	"errors"

	"github.com/burnish-rl/burnish/internal/store"
)

// Carried is the record of a search on its way to the store of another machine.
type Carried struct {
	About store.Run
	Tree  []byte
}

// MostCarried bounds the bytes of a carried tree, since the cap of the store that it is for is not known.
const MostCarried = 16 << 20

// Adopt stores a search that another machine made of this run's input. The path and the flags
// are this run's. A record that is stored already is left as it is, and no fault is an error.
func Adopt(run Run, c Carried) Saved {
	if SwitchedOff() {
		return Saved{}
	}
	own, about := run.describe(), c.About
	about.Command, about.Target, about.Input, about.Digest = own.Command, own.Target, own.Input, own.Digest
	about.Dir, about.Flags, about.Withheld = own.Dir, own.Flags, own.Withheld
	if err := adopt(about, c.Tree); err != nil {
		return Saved{Warning: "the search was not recorded: " + err.Error()}
	}
	return Saved{ID: about.ID, Episodes: about.Episodes, Steps: about.Steps}
}

func adopt(about store.Run, tree []byte) error {
	id, err := hex.DecodeString(about.ID)
	if err == nil {
		_, err = store.DecodeTree(tree, false)
	}
	if err != nil || len(id) == 0 {
		return errors.New("the worker's record of it is damaged")
	}
	path, err := store.EpisodesPath()
	if err != nil {
		return err
	}
	episodes, err := store.OpenEpisodes(path, patience)
	if err != nil {
		return err
	}
	defer episodes.Close()
	if _, err := episodes.Header(about.ID); !errors.Is(err, store.ErrGone) {
		return err
	}
	return episodes.Save(about, tree)
}
