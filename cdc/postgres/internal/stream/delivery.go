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
	began    uint64    // the place of the open transaction
	taken    prefix    // of the open transaction, if it came through SQL
	reported time.Time // when progress was last reported
}

func (d *delivery) run(ctx context.Context) error {
	data, err := d.reread(d.Expected)
	if err != nil {
		return err
	}
	d.link.proven.Store(true)
	for ; err == nil; data = nil {
		if !d.open && d.Backlog.Due(d.position.Seq, max(d.End, d.readings.frontier.Load())) {
			var relinked bool
			if relinked, err = d.catchUp(ctx); relinked {
				data = nil
			}
		}
		if err == nil && data == nil {
			data, err = d.link.receive()
		}
		if err == nil {
			err = d.handle(ctx, data)
		}
	}
	return err
}

func (d *delivery) handle(ctx context.Context, data []byte) error {
	if !carriesChange(data) {
		return d.handleKeepalive(data)
	}
	if err := d.message.Decode(data[dataHeader:]); err != nil {
		return err
	}
	return d.deliver(ctx)
}

func (d *delivery) handleKeepalive(data []byte) error {
	if sent, replyWanted, isKeepalive := parseKeepalive(data); isKeepalive {
		return d.keepalive(sent, replyWanted)
	}
	return errors.New("the replication connection got a message that is not understood")
}

func carriesChange(data []byte) bool { return len(data) > dataHeader && data[0] == 'w' }

func parseKeepalive(data []byte) (sent uint64, replyWanted, ok bool) {
	if len(data) != keepaliveSize || data[0] != 'k' {
		return 0, false, false
	}
	return binary.BigEndian.Uint64(data[1:]), data[keepaliveSize-1] != 0, true
}

// deliver passes on the message that was decoded last.
func (d *delivery) deliver(ctx context.Context) error {
	m := &d.message
	if m.Kind == pgoutput.Note && m.Loose {
		return nil
	}
	if d.open == (m.Kind == pgoutput.Begin) {
		return errors.New("the log has a message outside a transaction, or one transaction inside another")
	}
	if m.Kind == pgoutput.Begin {
		d.began = m.LSN
	}
	d.open = m.Kind != pgoutput.Commit
	if d.open {
		return d.Tracker.Apply(ctx, m)
	}
	d.position = d.Position(max(d.position.Seq, m.LSN), Witness{LSN: d.began, Time: m.Time.UnixMicro()})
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
			if err := d.Tracker.Settle(next.Reading, d.position.Seq, d.progress); err != nil {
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
