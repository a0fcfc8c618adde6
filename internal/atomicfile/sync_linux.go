package atomicfile

import (
	"os"

	"golang.org/x/sys/unix"
)

// syncDisk syncs the whole file system that holds a folder. It reports false, and does nothing,
// but for the local ones: on another, such as one in user space, syncfs may promise nothing.
func syncDisk(dir string) (done bool, err error) {
	var info unix.Statfs_t
	if err := unix.Statfs(dir, &info); err != nil {
		return false, nil
	}
	switch uint32(info.Type) {
	case unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC:
	default:
		return false, nil
	}
	f, err := os.Open(dir)
	if err != nil {
		return true, err
	}
	defer f.Close()
	return true, unix.Syncfs(int(f.Fd()))
}
