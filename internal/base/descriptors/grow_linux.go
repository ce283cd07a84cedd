package descriptors

import (
	"os"

	"golang.org/x/sys/unix"
)

// wanted allows a few connections for each of 10,000 turns. It costs the kernel 256 KB.
const wanted = 1 << 15

// grow opens a descriptor at the table's far end. A failure only leaves the growing for later.
func grow() {
	file, err := os.Open(os.DevNull)
	if err != nil {
		return
	}
	defer file.Close()
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) != nil {
		return
	}
	if far, err := unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, int(min(limit.Cur, wanted))-1); err == nil {
		_ = unix.Close(far)
	}
}
