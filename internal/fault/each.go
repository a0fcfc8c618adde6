package fault

import "sync"

// Each calls do with 0 to count-1 at once, and waits for all. A panic in any call reaches the caller.
func Each(count int, do func(int)) {
	if count <= 0 {
		return
	}
	var others sync.WaitGroup
	caught := make([]Panic, count)
	for i := 1; i < count; i++ {
		others.Go(func() { caught[i] = Catch(func() { do(i) }) })
	}
	defer others.Wait()
	do(0)
	others.Wait()
	for _, p := range caught {
		p.Resume()
	}
}
