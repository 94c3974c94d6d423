package service

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"
	"time"

	"cloud.google.com/go/bigquery"
	"google.golang.org/api/iterator"
)

const pageRows = 10_000

// Ref names a table.
type Ref struct{ Project, Dataset, Table string }

func (r Ref) String() string { return r.Project + "." + r.Dataset + "." + r.Table }

func (c *Client) table(r Ref) *bigquery.Table { return c.api.Dataset(r.Dataset).Table(r.Table) }

// Dataset returns nil for a dataset that does not exist.
func (c *Client) Dataset(ctx context.Context, name string) (*bigquery.DatasetMetadata, error) {
	dataset, err := bounded(ctx, c.api.Dataset(name).Metadata)
	if err != nil && !Is(err, NotFound) {
		return nil, fmt.Errorf("read dataset %s: %w", name, err)
	}
	return dataset, nil
}

// CheckLocation refuses a dataset that the client's jobs cannot reach.
func (c *Client) CheckLocation(name string, dataset *bigquery.DatasetMetadata) error {
	if strings.EqualFold(dataset.Location, c.Location()) {
		return nil
	}
	return fmt.Errorf("dataset %s is in %s, but destination.bigquery.location is %s; change the setting, or use another dataset",
		name, dataset.Location, c.Location())
}

// EnsureDataset creates a dataset unless it exists.
func (c *Client) EnsureDataset(ctx context.Context, name string) error {
	dataset, err := c.Dataset(ctx, name)
	if err != nil {
		return err
	}
	if dataset != nil {
		return c.CheckLocation(name, dataset)
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if err := c.api.Dataset(name).Create(ctx, &bigquery.DatasetMetadata{Location: c.Location()}); err != nil && !Is(err, Duplicate) {
		return fmt.Errorf("create dataset %s: %w", name, err)
	}
	return nil
}

// DeleteDataset removes an empty dataset.
func (c *Client) DeleteDataset(ctx context.Context, name string) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if err := c.api.Dataset(name).Delete(ctx); err != nil && !Is(err, NotFound) {
		return fmt.Errorf("delete dataset %s: %w", name, err)
	}
	return nil
}

// Table returns nil for a table that does not exist.
func (c *Client) Table(ctx context.Context, r Ref) (*bigquery.TableMetadata, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	table, err := c.table(r).Metadata(ctx)
	if err != nil && !Is(err, NotFound) {
		return nil, fmt.Errorf("read table %s: %w", r, err)
	}
	return table, nil
}

// Create makes a table under a name that was never used, and its dataset if need be.
func (c *Client) Create(ctx context.Context, r Ref, table *bigquery.TableMetadata) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	err := c.table(r).Create(ctx, table)
	if Is(err, NotFound) {
		if err := c.EnsureDataset(ctx, r.Dataset); err != nil {
			return err
		}
		err = c.table(r).Create(ctx, table)
	}
	if err != nil && !Is(err, Duplicate) { // a duplicate is a repeat of this very request
		return fmt.Errorf("create table %s: %w", r, err)
	}
	return nil
}

// Update changes a table's metadata. With an etag, it fails if the table has changed since.
func (c *Client) Update(ctx context.Context, r Ref, change bigquery.TableMetadataToUpdate, etag string) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if _, err := c.table(r).Update(ctx, change, etag); err != nil {
		return fmt.Errorf("update table %s: %w", r, err)
	}
	return nil
}

// Delete removes a table if it exists.
func (c *Client) Delete(ctx context.Context, r Ref) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if err := c.table(r).Delete(ctx); err != nil && !Is(err, NotFound) {
		return fmt.Errorf("delete table %s: %w", r, err)
	}
	return nil
}

// List returns the tables of a dataset whose names start with a prefix.
func (c *Client) List(ctx context.Context, dataset, prefix string) ([]Ref, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	tables := c.api.Dataset(dataset).Tables(ctx)
	tables.PageInfo().MaxSize = 1000
	var found []Ref
	for {
		table, err := tables.Next()
		switch {
		case errors.Is(err, iterator.Done) || Is(err, NotFound):
			return found, nil
		case err != nil:
			return nil, fmt.Errorf("list dataset %s: %w", dataset, err)
		case strings.HasPrefix(table.TableID, prefix):
			found = append(found, Ref{c.api.Project(), dataset, table.TableID})
		}
	}
}

// HasRowAccessPolicies reports whether some readers see only a part of the table.
func (c *Client) HasRowAccessPolicies(ctx context.Context, r Ref) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	page, err := c.rest.RowAccessPolicies.List(r.Project, r.Dataset, r.Table).Context(ctx).Do()
	if err != nil {
		return false, fmt.Errorf("list the row access policies of %s: %w", r, err)
	}
	return len(page.RowAccessPolicies) > 0 || page.NextPageToken != "", nil
}

// Granted returns those of the permissions that the client has on a table.
func (c *Client) Granted(ctx context.Context, r Ref, permissions []string) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	granted, err := c.table(r).IAM().TestPermissions(ctx, permissions)
	if err != nil {
		return nil, fmt.Errorf("test the permissions on %s: %w", r, err)
	}
	return granted, nil
}

// Rows reads a table that has this schema, free of charge. Later pages show the table as the first one did.
func (c *Client) Rows(ctx context.Context, r Ref, schema bigquery.Schema) iter.Seq2[[]bigquery.Value, error] {
	return func(yield func([]bigquery.Value, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		watchdog := time.AfterFunc(requestTimeout, cancel)
		rows := c.table(r).Read(ctx)
		rows.Schema, rows.PageInfo().MaxSize = schema, pageRows
		var row []bigquery.Value
		for {
			fetching := rows.PageInfo().Remaining() == 0
			if fetching {
				watchdog.Reset(requestTimeout)
			}
			err := rows.Next(&row)
			if fetching {
				watchdog.Stop()
			}
			if err != nil {
				if !errors.Is(err, iterator.Done) {
					yield(nil, fmt.Errorf("read the rows of %s: %w", r, err))
				}
				return
			}
			if !yield(row, nil) {
				return
			}
		}
	}
}
