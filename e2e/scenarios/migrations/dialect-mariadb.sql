-- Migrations in MariaDB's own dialect, with its own types.
--! on mariadb
CREATE SEQUENCE device_ids START WITH 100;
CREATE TABLE device (id bigint PRIMARY KEY DEFAULT NEXTVAL(device_ids), address varchar(45), serial char(36), notes text, model varchar(10));
INSERT INTO device (address, serial, notes, model) VALUES ('2001:DB8:0:0::1','123E4567-E89B-12D3-A456-426655440000',REPEAT('note ',500),'m1'),(NULL,NULL,NULL,'m1');
--! sync
--! equal device
ALTER TABLE device MODIFY IF EXISTS address inet6, MODIFY serial uuid, CHANGE COLUMN IF EXISTS never_there other int;
INSERT INTO device (address, serial, model) VALUES ('::ffff:192.0.2.1','00000000-0000-4000-8000-000000000001','m2');
--! sync
--! equal device
SET STATEMENT max_statement_time = 600 FOR ALTER TABLE device ADD COLUMN IF NOT EXISTS hidden int INVISIBLE DEFAULT 9, ADD COLUMN IF NOT EXISTS model int;
UPDATE device SET model = 'm3' WHERE id = 102;
ALTER TABLE device WAIT 60 MODIFY notes text COMPRESSED, ADD twice bigint AS (hidden * 2) PERSISTENT;
UPDATE device SET notes = REPEAT('more ',500) WHERE id = 102;
--! sync
--! equal device
-- IGNORE deletes the rows that break the new index, and logs no row.
ALTER IGNORE TABLE device ADD UNIQUE (model);
--! sync
--! equal device
EXECUTE IMMEDIATE 'ALTER TABLE device RENAME COLUMN model TO kind';
DELETE FROM device WHERE id = 100 RETURNING id;
CREATE OR REPLACE TABLE kinds (PRIMARY KEY (kind)) SELECT kind, 1 AS n FROM device;
--! sync
--! equal device kinds
