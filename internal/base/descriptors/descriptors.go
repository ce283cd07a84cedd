// Package descriptors makes room for a crowd's connections before it comes.
//
// Linux doubles a process's table of file descriptors each time it is full, and
// every thread that opens a socket then waits for about 10 ms. Go cannot run other
// goroutines in their place, so the first crowd after a start, which may be all the
// turns that a crash left, would halt the whole program several times.
package descriptors

import "sync"

// Reserve grows the table in one step, where that helps. It leaves nothing open.
var Reserve = sync.OnceFunc(grow)
