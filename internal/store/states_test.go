package store

import "testing"

func TestOnlyTheNewestStatesStay(t *testing.T) {
	s := &States{openCache(newPath(t), stateTables), 2}
	defer s.Close()
	for i := range byte(3) {
		s.Put(Key{i}, []byte{'a' + i})
	}
	if got := string(s.Get(Key{0})) + string(s.Get(Key{1})) + string(s.Get(Key{2})); got != "bc" {
		t.Errorf("got %q: %v", got, s.file.Problem())
	}
	execute(t, s.file.db, "UPDATE states SET taken = 0")
	if got := s.Get(Key{2}); got != nil {
		t.Errorf("an old record is still used: %q", got)
	}
}
