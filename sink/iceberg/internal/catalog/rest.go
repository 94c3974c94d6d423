package catalog

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/apache/iceberg-go/table"

	"github.com/tailwater-cdc/tailwater/cdc"
	"github.com/tailwater-cdc/tailwater/config"
	"github.com/tailwater-cdc/tailwater/sink/iceberg/internal/store"
)

type restCatalog struct {
	*restClient
	scratch string
	shared  *store.Store
	vends   atomic.Bool // the service gives each table its own file properties
	stages  atomic.Bool // it has staged a table

	namespaces sync.Map // the paths of those in which it has
}

func newREST(settings config.Iceberg, scratch string) *restCatalog {
	c := &restCatalog{restClient: newRESTClient(settings), scratch: scratch}
	c.shared = store.New(scratch, func(ctx context.Context) (map[string]string, time.Time, error) {
		properties, err := c.configuration(ctx)
		return properties, time.Time{}, err
	})
	return c
}

type tableReply struct {
	Path        string            `json:"metadata-location"`
	Metadata    json.RawMessage   `json:"metadata"`
	Config      map[string]string `json:"config"`
	Credentials []struct {
		Prefix string            `json:"prefix"`
		Config map[string]string `json:"config"`
	} `json:"storage-credentials"`
}

func (r *tableReply) head() (*Head, error) {
	meta, err := table.ParseMetadataBytes(r.Metadata)
	if err != nil {
		return nil, fmt.Errorf("read the catalog's answer: %w", err)
	}
	return &Head{Metadata: meta, Path: r.Path}, nil
}

// fileProperties are those vended for a location.
func (r *tableReply) fileProperties(location string) map[string]string {
	properties := map[string]string{}
	maps.Copy(properties, r.Config)
	longest := -1
	for _, credential := range r.Credentials {
		if strings.HasPrefix(location+"/", credential.Prefix) && len(credential.Prefix) > longest {
			longest = len(credential.Prefix)
			maps.Copy(properties, credential.Config)
		}
	}
	maps.DeleteFunc(properties, func(name, _ string) bool {
		return !strings.HasPrefix(name, "s3.") && !strings.HasPrefix(name, "gcs.") && !strings.HasPrefix(name, "adls.") && name != "client.region"
	})
	return properties
}

// escape also hides the characters that some servers would read as a space or as a step in the path.
func escape(part string) string {
	if strings.Trim(part, ".") == "" {
		return strings.Repeat("%2E", len(part))
	}
	return strings.ReplaceAll(url.QueryEscape(part), "+", "%20")
}

func namespacePath(name Name) string { return "/" + escape(strings.Join(name.Namespace, "\x1f")) }

func tablePath(name Name) string { return namespacePath(name) + "/tables/" + escape(name.Table) }

func (c *restCatalog) table(ctx context.Context, method, path string, body []byte) (*tableReply, error) {
	var reply tableReply
	if err := c.call(ctx, method, path, body, &reply); err != nil {
		return nil, err
	}
	if len(reply.Credentials) > 0 || len(reply.fileProperties("")) > 0 {
		c.vends.Store(true)
	}
	return &reply, nil
}

func (c *restCatalog) Load(ctx context.Context, name Name, known *Head) (*Head, error) {
	reply, err := c.table(ctx, http.MethodGet, tablePath(name), nil)
	switch {
	case errors.Is(err, errNotFound):
		return nil, nil
	case err != nil:
		return nil, err
	case known != nil && reply.Path != "" && known.Path == reply.Path:
		return known, nil
	}
	return reply.head()
}

// OwnsHistory goes by the mark that Nessie sets for its clients.
func (c *restCatalog) OwnsHistory() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.service["nessie.is-nessie-catalog"] == "true"
}

// Elsewhere is never true, since the service decides where its tables lie.
func (c *restCatalog) Elsewhere(string) bool { return false }

func (c *restCatalog) Store(name Name, location string) *store.Store {
	if !c.vends.Load() {
		return c.shared
	}
	return store.New(c.scratch, func(ctx context.Context) (map[string]string, time.Time, error) {
		reply, err := c.table(ctx, http.MethodGet, tablePath(name), nil)
		if errors.Is(err, errNotFound) {
			reply, err = c.stage(ctx, name, placeholder(location))
		}
		if err != nil {
			return nil, time.Time{}, fmt.Errorf("get credentials from the catalog: %w", err)
		}
		service, err := c.configuration(ctx)
		properties := map[string]string{}
		maps.Copy(properties, service)
		maps.Copy(properties, reply.fileProperties(location))
		maps.Copy(properties, fileProperties(c.settings))
		preferOwnKeys(properties, c.settings)
		return properties, renewal(properties), err
	})
}

// renewal is when half of the credentials' life has passed.
func renewal(properties map[string]string) time.Time {
	life := 10 * time.Minute
	stated := cmp.Or(properties["s3.session-token-expires-at-ms"], properties["gcs.oauth2.token-expires-at"], store.AzureExpiry(properties))
	if ms, err := strconv.ParseInt(stated, 10, 64); err == nil {
		life = time.Until(time.UnixMilli(ms))
	}
	return time.Now().Add(life / 2)
}

func (c *restCatalog) Commit(ctx context.Context, name Name, base *Head, updates []table.Update) (*Head, error) {
	var current *int64
	if snapshot := base.CurrentSnapshot(); snapshot != nil {
		current = &snapshot.SnapshotID
	}
	return c.commit(ctx, name, []table.Requirement{table.AssertTableUUID(base.TableUUID()),
		table.AssertRefSnapshotID(table.MainBranch, current), table.AssertCurrentSchemaID(base.CurrentSchema().ID),
		table.AssertLastAssignedFieldID(base.LastColumnID()), table.AssertDefaultSpecID(base.DefaultPartitionSpec())}, updates)
}

func (c *restCatalog) commit(ctx context.Context, name Name, requirements []table.Requirement, updates []table.Update) (*Head, error) {
	body, err := json.Marshal(struct {
		Requirements []table.Requirement `json:"requirements"`
		Updates      []table.Update      `json:"updates"`
	}{requirements, updates})
	if err != nil {
		return nil, err
	}
	reply, err := c.table(ctx, http.MethodPost, tablePath(name), body)
	if errors.Is(err, errNotFound) {
		err = fmt.Errorf("%w: %w", ErrConflict, err)
	}
	if err != nil {
		return nil, err
	}
	return reply.head()
}

func (c *restCatalog) Check(ctx context.Context, name Name, proposal string) []cdc.Finding {
	return probeTable(ctx, c, c, name, proposal)
}

func (c *restCatalog) hasNamespace(ctx context.Context, name Name) (bool, error) {
	err := c.call(ctx, http.MethodGet, namespacePath(name), nil, nil)
	if errors.Is(err, errNotFound) {
		return false, nil
	}
	return err == nil, err
}

func (c *restCatalog) dropTable(ctx context.Context, name Name) error {
	err := c.call(ctx, http.MethodDelete, tablePath(name)+"?purgeRequested=true", nil, nil)
	if errors.Is(err, ErrDenied) { // some services insist on a purge, and others forbid it
		err = c.call(ctx, http.MethodDelete, tablePath(name), nil, nil)
	}
	return err
}

func (c *restCatalog) dropNamespace(ctx context.Context, name Name) error {
	c.namespaces.Delete(namespacePath(name))
	return c.call(ctx, http.MethodDelete, namespacePath(name), nil, nil)
}

func (c *restCatalog) Close() error {
	c.http.CloseIdleConnections()
	return nil
}
