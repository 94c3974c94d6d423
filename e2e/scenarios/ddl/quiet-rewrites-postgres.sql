-- Changes that a reader who is behind cannot see in any one row.
--! on postgres
CREATE TABLE account (id int PRIMARY KEY);
CREATE TABLE plot (id int PRIMARY KEY);
CREATE TABLE seat (id int PRIMARY KEY, guest text);
INSERT INTO account VALUES (1);
INSERT INTO plot VALUES (1);
INSERT INTO seat VALUES (1,'a'),(2,'b');
--! sync
--! stop
CREATE TYPE role AS ENUM ('admin','user');
ALTER TABLE account ADD COLUMN role role;
UPDATE account SET role = 'admin';
ALTER TYPE role RENAME VALUE 'admin' TO 'owner';
ALTER TYPE role ADD VALUE 'admin';
CREATE TYPE spot AS (x int, y int);
ALTER TABLE plot ADD COLUMN at spot;
UPDATE plot SET at = ROW(1,2);
ALTER TYPE spot ADD ATTRIBUTE z int;
BEGIN; ALTER TABLE seat REPLICA IDENTITY FULL; ALTER TABLE seat DROP CONSTRAINT seat_pkey; UPDATE seat SET id = id + 1; ALTER TABLE seat ADD PRIMARY KEY (id); ALTER TABLE seat REPLICA IDENTITY DEFAULT; COMMIT;
--! sync
--! equal
