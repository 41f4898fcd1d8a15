package raftcluster

import (
	"errors"
	"strconv"
	"strings"
	"sync"
	"testing"
)

func TestStoreComparesRevisionsOnEveryNode(t *testing.T) {
	t.Parallel()
	c, ctx := plan(t, 3).start(), patient(t)
	changed := c[2].Changed()
	var counting sync.WaitGroup
	for _, m := range c {
		counting.Go(func() {
			for done := 0; done < 5; {
				item, _ := m.Get("counter")
				count, _ := strconv.Atoi(string(item.Value))
				written, err := m.Put(ctx, "counter", []byte(strconv.Itoa(count+1)), item.Revision)
				if errors.Is(err, ErrConflict) {
					continue
				}
				if seen, _ := m.Get("counter"); err != nil || seen.Revision < written.Revision {
					t.Errorf("wrote %+v (%v), then read %+v", written, err, seen)
					return
				}
				done++
			}
		})
	}
	counting.Wait()
	<-changed
	must(t, c[0].Sync(ctx))
	item, _ := c[0].Get("counter")
	if string(item.Value) != "15" {
		t.Fatalf("15 increments gave %s", item.Value)
	}
	if err := c[1].Delete(ctx, "counter", item.Revision-1); !errors.Is(err, ErrConflict) {
		t.Errorf("deleting an old revision gave %v", err)
	}
	must(t, c[1].Delete(ctx, "counter", item.Revision))
	if _, found := c[1].Get("counter"); found {
		t.Error("the deleted item is still there")
	}
}

func TestRepeatedWriteIsNoConflictAlsoAfterASnapshot(t *testing.T) {
	t.Parallel()
	m, ctx := newMember(t, "n1"), patient(t)
	m.config.snapshotBytes = 8
	cluster{m}.start()
	own := question{Action: actionWrite, Write: &write{Token: "mine", Key: []byte("a/\xff"), Value: []byte("1")}}
	first, err := m.askCoordinator(ctx, own)
	must(t, err)
	_, err = m.Put(ctx, "a/\xff", []byte("2"), first.Revision)
	must(t, err)
	for i := range 20 {
		_, err = m.Put(ctx, "b/"+strconv.Itoa(i), noise(100), 0)
		must(t, err)
	}
	m.kill()
	cluster{m}.start()
	if again, err := m.askCoordinator(ctx, own); err != nil || again.Conflict || again.Revision != first.Revision {
		t.Errorf("the write gave %+v, and its repeat %+v, %v", first, again, err)
	}
	if items := m.List("a/"); len(items) != 1 || items[0].Key != "a/\xff" || string(items[0].Value) != "2" {
		t.Errorf("the store holds %+v", items)
	}
}

func TestStoreRefusesAnUnknownFormatByName(t *testing.T) {
	s, future := newStore(nil), `{"version": 9, "write": 1, "items": 1}`
	for _, err := range []error{s.Apply([]byte(future)), s.Restore(strings.NewReader(future))} {
		if err == nil || !strings.Contains(err.Error(), "version 9") {
			t.Errorf("got %v", err)
		}
	}
}
