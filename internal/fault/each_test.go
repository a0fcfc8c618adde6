package fault

import (
	"sync"
	"sync/atomic"
	"testing"
)

func TestEachRunsAllCallsAtOnce(t *testing.T) {
	var meeting sync.WaitGroup
	var sum atomic.Int64
	meeting.Add(4)
	Each(4, func(i int) {
		meeting.Done()
		meeting.Wait()
		sum.Add(1 << i)
	})
	Each(0, func(int) { sum.Add(100) })
	if sum.Load() != 15 {
		t.Errorf("the calls added up to %d, not 15", sum.Load())
	}
}

func TestEachHandsAPanicToItsCaller(t *testing.T) {
	t.Setenv("GOTRACEBACK", "")
	for culprit := range 3 {
		p := Catch(func() {
			Each(3, func(i int) {
				if i == culprit {
					panic(i)
				}
			})
		})
		if p.Cause != culprit {
			t.Errorf("call %d panicked, and the caller caught %v", culprit, p.Cause)
		}
	}
}
