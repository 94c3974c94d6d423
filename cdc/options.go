package cdc

import "go.uber.org/zap"

// Options is what every source is given besides its own settings. Opening a source changes nothing in it.
type Options struct {
	PipelineID string // 16 lower-case hexadecimal digits, stamped on whatever the source creates
	TempDir    string // for data too large for memory; it need not survive a restart
	Logger     *zap.Logger
}
