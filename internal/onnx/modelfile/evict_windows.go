package modelfile

// Evict does nothing on Windows, which trims a process's mapped pages by itself.
func (f *File) Evict() {}
