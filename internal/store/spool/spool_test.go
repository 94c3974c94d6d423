package spool

import (
	"bytes"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"
	"pgregory.net/rapid"

	"github.com/tailwater-cdc/tailwater/cdc"
	"github.com/tailwater-cdc/tailwater/internal/testing/fuzztest"
	"github.com/tailwater-cdc/tailwater/schema"
)

// entryAt has one row for each place, which holds that place.
func entryAt(places ...uint64) (entry Entry) {
	fields := []cdc.Field{{Column: schema.Column{ID: 1, Type: schema.Type{Kind: schema.Long}}},
		{Column: schema.Column{ID: 2, Type: schema.Type{Kind: schema.String}}}}
	builder := cdc.NewBuilder(fields, func(b cdc.Batch) error { entry.Batch = b; return nil })
	for row, place := range places {
		if row == 0 || place != places[row-1] {
			entry.Runs = append(entry.Runs, Run{Place: place, Start: row})
		}
		builder.Column(0).Int(int64(place))
		if place%2 == 0 {
			builder.Column(1).Unchanged()
		} else {
			builder.Column(1).Bytes([]byte(strings.Repeat("x", 100)))
		}
		_ = builder.EndRow(cdc.Upsert)
	}
	_ = builder.Flush()
	return entry
}

func read(t rapid.TB, s *Spool, from, to uint64) (places []uint64, err error) {
	for entry, err := range s.Read(from, to) {
		if err != nil {
			return nil, err
		}
		for row, value := range entry.Batch.Vectors[0].Values.(*array.Int64).Int64Values() {
			unchanged := slices.Contains(entry.Batch.Vectors[1].Unchanged, int32(row))
			if entry.PlaceOf(row) != uint64(value) || unchanged != (value%2 == 0) {
				t.Fatalf("the row of place %d is at place %d, unchanged: %v", value, entry.PlaceOf(row), unchanged)
			}
			places = append(places, uint64(value))
		}
	}
	return places, nil
}

func TestSpoolAgreesWithAList(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		dir := Folder(t.TempDir())
		s := Open(dir, Manifest{})
		var rows, durable []uint64
		var manifest Manifest
		var next, trimmed, synced uint64
		rt.Repeat(map[string]func(*rapid.T){
			"append": func(rt *rapid.T) {
				var places []uint64
				for range rapid.IntRange(1, 5).Draw(rt, "rows") {
					next += rapid.Uint64Range(0, 2).Draw(rt, "step")
					places = append(places, next)
				}
				rows = append(rows, places...)
				s.Append(entryAt(places...))
			},
			"spill": func(rt *rapid.T) {
				if err := s.Spill(); err != nil {
					rt.Fatal(err)
				}
			},
			"sync": func(rt *rapid.T) {
				// A transaction at or past the place may still be open.
				below := rapid.Uint64Range(synced, next+1).Draw(rt, "below")
				var err error
				if manifest, synced, err = s.Sync(below); err != nil || synced != below {
					rt.Fatalf("synced to %d of %d: %v", synced, below, err)
				}
				durable, next = slices.DeleteFunc(slices.Clone(rows), func(p uint64) bool { return p >= below }), max(next, below)
			},
			"trim": func(rt *rapid.T) {
				trimmed = rapid.Uint64Range(trimmed, next+1).Draw(rt, "below")
				next = max(next, trimmed)
				s.Trim(trimmed)
			},
			"crash": func(rt *rapid.T) {
				if err := Sweep(dir, []Manifest{manifest}); err != nil {
					rt.Fatal(err)
				}
				s, rows = Open(dir, manifest), slices.Clone(durable)
				s.Trim(trimmed)
			},
			"": func(rt *rapid.T) {
				from := rapid.Uint64Range(trimmed, next+1).Draw(rt, "from")
				to := rapid.Uint64Range(from, next+2).Draw(rt, "to")
				want := slices.DeleteFunc(slices.Clone(rows), func(p uint64) bool { return p < from || p >= to })
				if got, err := read(rt, s, from, to); err != nil || !slices.Equal(got, want) {
					rt.Fatalf("read %d to %d: got %v, %v; want %v", from, to, got, err, want)
				}
				if len(want) > 0 && !s.Holds(from, to) {
					rt.Fatalf("it denies holding %v", want)
				}
				for _, place := range rows[len(durable):] {
					if place >= trimmed && place < s.Volatile() {
						rt.Fatalf("place %d is not durable, but volatile is %d", place, s.Volatile())
					}
				}
			},
		})
	})
}

func TestLossAndDamageAreNoticed(t *testing.T) {
	for name, harm := range map[string]func(path string, content []byte) error{
		"removed":   func(path string, _ []byte) error { return os.Remove(path) },
		"cut short": func(path string, content []byte) error { return os.WriteFile(path, content[:len(content)-1], 0o600) },
		"altered": func(path string, content []byte) error {
			content[len(content)/2] ^= 1
			return os.WriteFile(path, content, 0o600)
		},
	} {
		dir := t.TempDir()
		s := Open(Folder(dir), Manifest{})
		s.Append(entryAt(3, 4))
		manifest, _, err := s.Sync(None)
		if err != nil {
			t.Fatal(err)
		}
		path := filepath.Join(dir, manifest.Segments[0].Name)
		content, _ := os.ReadFile(path)
		if err := harm(path, content); err != nil {
			t.Fatal(err)
		}
		s = Open(Folder(dir), manifest)
		if _, err := read(t, s, 4, None); !errors.Is(err, ErrLost) || !s.Holds(4, None) {
			t.Errorf("%s: got %v", name, err)
		}
		if _, err := read(t, s, 5, None); err != nil {
			t.Errorf("%s: what the destination has is missed all the same: %v", name, err)
		}
	}
}

func TestAFailedSpillLosesNothing(t *testing.T) {
	s := Open(Folder(filepath.Join(t.TempDir(), "absent")), Manifest{})
	s.Append(entryAt(1, 2))
	if _, _, err := s.Sync(None); err == nil {
		t.Fatal("it synced into a folder that does not exist")
	}
	if got, err := read(t, s, 0, None); err != nil || len(got) != 2 || s.Volatile() != 1 {
		t.Errorf("got %v, %v, volatile from %d", got, err, s.Volatile())
	}
}

func TestAFailedReadIsNoLoss(t *testing.T) {
	dir := t.TempDir()
	s := Open(Folder(dir), Manifest{})
	s.Append(entryAt(3, 4))
	manifest, _, err := s.Sync(None)
	path := filepath.Join(dir, manifest.Segments[0].Name)
	// A folder opens, and then fails every read.
	if err := errors.Join(err, os.Rename(path, path+".aside"), os.Mkdir(path, 0o700)); err != nil {
		t.Fatal(err)
	}
	if _, err := read(t, s, 0, None); err == nil || errors.Is(err, ErrLost) {
		t.Errorf("a failed read gave %v", err)
	}
	if err := errors.Join(os.Remove(path), os.Rename(path+".aside", path)); err != nil {
		t.Fatal(err)
	}
	if got, err := read(t, s, 0, None); err != nil || len(got) != 2 {
		t.Errorf("afterwards got %v, %v", got, err)
	}
}

func TestExpectedRowsHoldTheLog(t *testing.T) {
	s := Open(Folder(t.TempDir()), Manifest{})
	s.Append(entryAt(3, 5))
	s.Expect(5)
	manifest, through, err := s.Sync(9)
	if err != nil || through != 5 || s.Volatile() != 5 || !s.Holds(5, 9) {
		t.Fatalf("synced to %d, volatile from %d: %v", through, s.Volatile(), err)
	}
	if got, err := read(t, Open(s.disk, manifest), 0, None); err != nil || !slices.Equal(got, []uint64{3}) {
		t.Errorf("after a crash it holds %v, with a part of a transaction: %v", got, err)
	}
}

func frameOf(t testing.TB, entry Entry) []byte {
	dir := t.TempDir()
	s := Open(Folder(dir), Manifest{})
	s.Append(entry)
	if err := s.Spill(); err != nil {
		t.Fatal(err)
	}
	frame, err := os.ReadFile(filepath.Join(dir, s.segments[0].Name))
	if err != nil {
		t.Fatal(err)
	}
	return frame
}

func FuzzFrame(f *testing.F) {
	entry := entryAt(1, 2, 3)
	seed := frameOf(f, entry)
	f.Add(seed)
	f.Add(seed[:headerBytes])
	f.Fuzz(func(t *testing.T, data []byte) {
		fuzztest.LimitAllocation(t, 16*len(data))
		got, wanted, err := (&frameReader{room: freshRoom, file: bytes.NewReader(data), end: int64(len(data))}).next(0, None)
		if err == nil && (!wanted || !bytes.HasPrefix(data, seed) || !reflect.DeepEqual(describe(got), describe(entry))) {
			t.Errorf("a damaged frame gave %+v", got)
		}
	})
}

// FuzzDescription reaches behind the checksum, which no fuzzer passes.
func FuzzDescription(f *testing.F) {
	seed := frameOf(f, entryAt(1, 2, 3))
	valuesStart := headerBytes + binary.LittleEndian.Uint32(seed[headerBytes-8:])
	f.Add(seed[headerBytes:valuesStart])
	f.Add([]byte(`{"ops":"AAAA","places":[1,2],"starts":[2,9],"vectors":[{},{"substituted":[7]}]}`))
	f.Fuzz(func(t *testing.T, described []byte) {
		fuzztest.LimitAllocation(t, 1024*len(described))
		entry, err := decodeEntry(described, seed[valuesStart:])
		if err != nil && !errors.Is(err, ErrLost) {
			t.Fatalf("%v would not have the table copied again", err)
		}
		if part, ok := entry.between(2, 3); ok {
			new(cdc.Tally).Add(part.Batch)
		}
	})
}

func BenchmarkSpillAndRead(b *testing.B) {
	entry := entryAt(slices.Repeat([]uint64{1}, 8000)...)
	s := Open(Folder(b.TempDir()), Manifest{})
	b.ReportAllocs()
	b.SetBytes(entry.Batch.Size())
	for b.Loop() {
		s.Append(entry)
		if err := s.Spill(); err != nil {
			b.Fatal(err)
		}
		for _, err := range s.Read(0, None) {
			if err != nil {
				b.Fatal(err)
			}
		}
		s.Reset()
	}
}
