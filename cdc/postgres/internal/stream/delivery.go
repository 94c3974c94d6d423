package stream

import (
	"context"
	"encoding/binary"
	"errors"
	"time"

	"github.com/tailwater-cdc/tailwater/cdc"
	"github.com/tailwater-cdc/tailwater/cdc/postgres/internal/pgoutput"
)

const (
	dataHeader    = 25
	keepaliveSize = 18
)

// delivery is the goroutine that calls the handler.
type delivery struct {
	Session
	link     *link
	readings *queue

	message  pgoutput.Message
	position cdc.Position
	open     bool      // between Begin and Commit
	reported time.Time // when progress was last reported
}

func (d *delivery) run(ctx context.Context) error {
	for {
		data, err := d.link.receive()
		switch {
		case err != nil:
		case len(data) > dataHeader && data[0] == 'w':
			err = d.deliver(ctx, data[dataHeader:])
		case len(data) == keepaliveSize && data[0] == 'k':
			err = d.keepalive(binary.BigEndian.Uint64(data[1:]), data[keepaliveSize-1] != 0)
		default:
			err = errors.New("the replication connection got a message that is not understood")
		}
		if err != nil {
			return err
		}
	}
}

func (d *delivery) deliver(ctx context.Context, data []byte) error {
	m := &d.message
	if err := m.Decode(data); err != nil {
		return err
	}
	if d.open == (m.Kind == pgoutput.Begin) {
		return errors.New("the log has a message outside a transaction, or one transaction inside another")
	}
	d.open = m.Kind != pgoutput.Commit
	if d.open {
		return d.Tracker.Apply(ctx, m)
	}
	d.position.Seq = max(d.position.Seq, m.LSN)
	if err := d.Handler.Commit(d.position, m.Time); err != nil {
		return err
	}
	if d.Tracker.Unsettled() {
		d.readings.unsettled.Store(true)
	}
	d.link.delivered.Store(d.position.Seq)
	return d.settle()
}

// keepalive takes the server's word that it has sent every commit before a point.
func (d *delivery) keepalive(sent uint64, replyWanted bool) error {
	advanced := !d.open && sent > d.position.Seq
	if advanced {
		d.position.Seq = sent
	}
	d.link.delivered.Store(d.position.Seq)
	if replyWanted {
		d.link.asked.Store(true)
		wake(d.link.report)
	}
	if d.open {
		return nil
	}
	if advanced || time.Since(d.reported) > statusInterval/2 {
		if err := d.progress(); err != nil {
			return err
		}
	}
	return d.settle()
}

func (d *delivery) progress() error {
	var at time.Time
	d.reported = time.Now()
	if frontier := d.readings.frontier.Load(); frontier != 0 && d.position.Seq >= frontier {
		at = d.reported
	}
	return d.Handler.Commit(d.position, at)
}

// settle applies the readings that the log has passed, and releases the fences that waited for them.
func (d *delivery) settle() error {
	for {
		next, ok := d.readings.pop(d.position.Seq)
		if !ok {
			return nil
		}
		usable := d.Tracker.CanSettle(next.Reading)
		if usable {
			if err := d.Tracker.Settle(next.Reading, d.position.Seq); err != nil {
				return err
			}
			if err := d.progress(); err != nil {
				return err
			}
		} else {
			d.readings.unsettled.Store(true)
		}
		for _, fence := range next.fences {
			fence.done <- usable
		}
	}
}
