package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"github.com/tailwater-cdc/tailwater/config"
)

func (a *app) initCommand() *cobra.Command {
	return &cobra.Command{Use: "init", Short: "Write a starter configuration file", Args: cobra.NoArgs,
		Example: "  tailwater init --source mysql://cdc@db:3306/shop",
		RunE: func(*cobra.Command, []string) error {
			if a.sourceURL != "" {
				if _, err := config.Load("", config.Overrides{SourceURL: a.sourceURL}); err != nil {
					return err
				}
			}
			file, err := os.OpenFile(a.file(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
			if errors.Is(err, fs.ErrExist) {
				return fmt.Errorf("%s exists already and was left as it is; name another file with --config", a.file())
			}
			if err != nil {
				return err
			}
			_, err = file.Write(config.Starter(a.sourceURL))
			if err := errors.Join(err, file.Close()); err != nil {
				return err
			}
			a.printf("Wrote %s. Look it over, then run `tailwater check`.", a.file())
			return nil
		}}
}
