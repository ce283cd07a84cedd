package guard

import (
	"context"
	"slices"
	"sync"
	"time"
)

// idleFor is how long a goroutine waits for another job, at least.
const idleFor = 100 * time.Millisecond

// A Crew starts goroutines, and uses them again while jobs keep coming. Growing
// new goroutines' stacks would take a twentieth of a turn's time.
type Crew struct {
	life context.Context

	mu sync.Mutex
	// idle is a stack, so that a job gets the goroutine whose memory is still in the processor's cache.
	idle []chan func()
	// unused is how many of its first have had no job since the last trim.
	unused   int
	trimming bool
}

// NewCrew returns a crew that keeps no idle goroutine once life has ended.
func NewCrew(life context.Context) *Crew { return &Crew{life: life} }

// Go runs job on a goroutine that has nothing else to do.
func (c *Crew) Go(job func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	last := len(c.idle) - 1
	if last < 0 {
		go c.serve(job)
		return
	}
	c.idle[last] <- job
	c.idle, c.unused = c.idle[:last], min(c.unused, last)
}

func (c *Crew) serve(job func()) {
	for next := make(chan func(), 1); job != nil; job = <-next {
		job()
		c.mu.Lock()
		c.idle = append(c.idle, next)
		if !c.trimming {
			c.trimming = true
			go c.trim()
		}
		c.mu.Unlock()
	}
}

// trim ends the goroutines that are not needed, until none is idle.
func (c *Crew) trim() {
	for more := true; more; {
		select {
		case <-time.After(idleFor):
		case <-c.life.Done():
		}
		c.mu.Lock()
		for _, next := range c.idle[:c.unused] {
			close(next)
		}
		c.idle = slices.Delete(c.idle, 0, c.unused)
		more = len(c.idle) > 0
		c.unused, c.trimming = len(c.idle), more
		c.mu.Unlock()
	}
}
