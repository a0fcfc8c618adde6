package atomicfile

import "os"

// hold has nothing to do: Windows refuses to remove a file that is open.
func hold(*os.File) bool { return true }

func abandoned(lock string) bool { return os.Remove(lock) == nil }
