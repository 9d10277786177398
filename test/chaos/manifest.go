package main

import (
	"fmt"
	"slices"
	"strconv"
	"sync"

	"github.com/zkdocent/docent/queue"
)

// A manifest follows every item of a queue. An item's data is its index here.
type manifest struct {
	mu    sync.Mutex
	items []cargo
	acks  int
	moves bool // items are moved, which gives them new IDs
}

// An attempt is one delivery of an item.
type attempt struct {
	id     string
	number int
}

// A batch is the items of one put.
type batch struct {
	first int
	put   outcome
}

type cargo struct {
	batch    *batch
	id       string // "" until it is delivered
	attempts []attempt
	acked    int // its place among the acknowledgements that succeeded, from 1
	mayBeOut bool
}

func (m *manifest) newBatch(size int) (b *batch, data [][]byte) {
	m.mu.Lock()
	defer m.mu.Unlock()
	b = &batch{first: len(m.items)}
	for range size {
		data = append(data, []byte(strconv.Itoa(len(m.items))))
		m.items = append(m.items, cargo{batch: b})
	}
	return b, data
}

func (m *manifest) acksSoFar() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.acks
}

func (m *manifest) find(item *queue.Item) (*cargo, error) {
	i, err := strconv.Atoi(string(item.Data))
	if err != nil || i < 0 || i >= len(m.items) {
		return nil, fmt.Errorf("%s has the data %q, which nobody put", item.ID, item.Data)
	}
	return &m.items[i], nil
}

// deliver records a delivery to a call that began after so many acknowledgements.
func (m *manifest) deliver(item *queue.Item, acks int) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	c, err := m.find(item)
	switch {
	case err != nil:
		return err
	case c.id != "" && c.id != item.ID && !m.moves:
		return fmt.Errorf("item %s was put twice, as %s and %s", item.Data, c.id, item.ID)
	case c.acked != 0 && c.acked <= acks:
		return fmt.Errorf("item %s was delivered after it was acknowledged", item.Data)
	case slices.Contains(c.attempts, attempt{item.ID, item.Attempts}):
		return fmt.Errorf("item %s was delivered twice as attempt %d", item.Data, item.Attempts)
	}
	c.id = item.ID
	c.attempts = append(c.attempts, attempt{item.ID, item.Attempts})
	return nil
}

// mayRefund records that a shutdown may give the attempt back, so that its number comes again.
func (m *manifest) mayRefund(item *queue.Item) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	c, err := m.find(item)
	if err == nil {
		c.attempts = slices.DeleteFunc(c.attempts, func(a attempt) bool { return a == attempt{item.ID, item.Attempts} })
	}
	return err
}

func (m *manifest) acknowledge(ack outcome, items ...*queue.Item) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, item := range items {
		switch c, err := m.find(item); {
		case err != nil:
			return err
		case ack == inDoubt:
			c.mayBeOut = true
		case ack == applied && c.acked != 0:
			return fmt.Errorf("item %s was acknowledged twice", item.Data)
		case ack == applied:
			m.acks++
			c.acked, c.mayBeOut = m.acks, true
		}
	}
	return nil
}

// balance accounts for every item, once the queue is empty and the workers have stopped.
func (m *manifest) balance() error {
	for i, c := range m.items {
		switch delivered := c.id != ""; {
		case delivered && c.batch.put == notApplied:
			return fmt.Errorf("item %d was delivered, though its put failed", i)
		case !delivered && c.batch.put == applied:
			return fmt.Errorf("item %d was lost: it was put, and never delivered", i)
		case delivered && !c.mayBeOut:
			return fmt.Errorf("item %d was lost: it is gone, and nobody acknowledged it", i)
		case delivered != (m.items[c.batch.first].id != ""):
			return fmt.Errorf("the put of items %d and %d was applied in part", c.batch.first, i)
		}
	}
	return nil
}
