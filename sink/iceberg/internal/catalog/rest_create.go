package catalog

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
)

type createRequest struct {
	Outline
	Name       string             `json:"name"`
	Stage      bool               `json:"stage-create"` // the table stays invisible until a commit creates it
	Properties iceberg.Properties `json:"properties,omitempty"`
}

func (c *restCatalog) create(ctx context.Context, name Name, request createRequest) (*tableReply, error) {
	request.Name = name.Table
	body, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	return c.table(ctx, http.MethodPost, namespacePath(name)+"/tables", body)
}

// stage asks about a namespace only until it has seen it, and again after a failure, since it may have been dropped.
func (c *restCatalog) stage(ctx context.Context, name Name, outline Outline) (*tableReply, error) {
	request, namespace := createRequest{Outline: outline, Stage: true}, namespacePath(name)
	if _, seen := c.namespaces.Load(namespace); seen {
		if reply, err := c.create(ctx, name, request); err == nil {
			return reply, nil
		}
		c.namespaces.Delete(namespace)
	}
	if err := c.createNamespace(ctx, name.Namespace); err != nil {
		return nil, namespaceError{err}
	}
	reply, err := c.create(ctx, name, request)
	if err == nil {
		c.namespaces.Store(namespace, true)
	}
	return reply, err
}

// namespaceError is a failure before the table was asked for.
type namespaceError struct{ error }

func (e namespaceError) Unwrap() error { return e.error }

// Place stages the table, or creates it where the service cannot stage, as on AWS. No status or message is agreed on
// for that refusal; a request that was invalid for another reason fails again, with that reason.
func (c *restCatalog) Place(ctx context.Context, name Name, outline Outline, marks iceberg.Properties) (Placement, error) {
	reply, err := c.stage(ctx, name, outline)
	plain := errors.As(err, new(invalidRequest)) && !errors.As(err, new(namespaceError)) && !c.stages.Load()
	if plain {
		reply, err = c.create(ctx, name, createRequest{Outline: outline, Properties: marks})
	}
	if err != nil {
		return Placement{}, err
	}
	head, err := reply.head()
	if err != nil {
		return Placement{}, err
	}
	placed := Placement{Location: strings.TrimRight(head.Location(), "/"), Schema: head.CurrentSchema()}
	if plain {
		placed.Created = head
	} else {
		c.stages.Store(true)
	}
	return placed, nil
}

// Create stages the outline again, since some services apply the updates to the staged table and not to an empty one.
func (c *restCatalog) Create(ctx context.Context, name Name, outline Outline, updates []table.Update) (*Head, error) {
	reply, err := c.stage(ctx, name, outline)
	if err != nil {
		return nil, err
	}
	staged, err := reply.head()
	if err != nil {
		return nil, err
	}
	return c.commit(ctx, name, []table.Requirement{table.AssertCreate()}, creation(staged.TableUUID(), outline.Location, updates))
}

func (c *restCatalog) createNamespace(ctx context.Context, namespace []string) error {
	if exists, err := c.hasNamespace(ctx, Name{Namespace: namespace}); exists || errors.Is(err, ErrDenied) {
		return nil // a role may be allowed a namespace's tables without the namespace itself
	} else if err != nil {
		return err
	}
	if len(namespace) > 1 {
		if err := c.createNamespace(ctx, namespace[:len(namespace)-1]); err != nil {
			return err
		}
	}
	body, err := json.Marshal(struct {
		Namespace []string `json:"namespace"`
	}{namespace})
	if err == nil {
		err = c.call(ctx, http.MethodPost, "", body, nil)
	}
	if errors.Is(err, ErrConflict) {
		return nil
	}
	return err
}
