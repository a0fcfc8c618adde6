package size

import (
	"fmt"
	"strings"
	"testing"
)

// Each of these has miscompiled, or has given two results for one input.
func TestTheAllowListsHoldNothingThatIsBanned(t *testing.T) {
	tables := fmt.Sprint(settings, steps)
	if !strings.Contains(tables, "machine-outliner=always") || !strings.Contains(tables, "gvn-hoist") {
		t.Fatal("the tables do not print their options and passes")
	}
	for _, banned := range []string{"outliner-reruns", "iroutliner", "ir-outliner", "ipra", "gvn-sink", "newgvn", "attributor", "promote-constant"} {
		if strings.Contains(tables, banned) {
			t.Errorf("%s is among the moves", banned)
		}
	}
}
