package descriptors

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func TestTheTableGrowsAndNothingStaysOpen(t *testing.T) {
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_NOFILE, &limit); err != nil {
		t.Fatal(err)
	}
	_, openBefore := table(t)
	Reserve()
	if size, open := table(t); size < min(limit.Cur, wanted) || open != openBefore {
		t.Fatalf("the table has %d places under a limit of %d, and %d are open where %d were", size, limit.Cur, open, openBefore)
	}
}

func table(t *testing.T) (size uint64, open int) {
	t.Helper()
	status, err := os.ReadFile("/proc/self/status")
	if err != nil {
		t.Fatal(err)
	}
	_, rest, _ := strings.Cut(string(status), "FDSize:")
	if _, err := fmt.Sscan(rest, &size); err != nil {
		t.Fatal(err)
	}
	entries, err := os.ReadDir("/proc/self/fd")
	if err != nil {
		t.Fatal(err)
	}
	return size, len(entries)
}
