-- Statements that change old rows without saying so plainly.
--! on mysql
CREATE TABLE visitor (id int AUTO_INCREMENT PRIMARY KEY);
CREATE TABLE shop (id int PRIMARY KEY);
CREATE TABLE till (id int PRIMARY KEY, shop_id int, CONSTRAINT owner FOREIGN KEY (shop_id) REFERENCES shop (id) ON DELETE CASCADE);
INSERT INTO visitor VALUES (5);
UPDATE visitor SET id = 0;
INSERT INTO shop VALUES (1),(2);
INSERT INTO till VALUES (10,1),(20,2);
--! sync
--! stop
ALTER TABLE visitor MODIFY id int NOT NULL;
ALTER TABLE visitor MODIFY id int NOT NULL AUTO_INCREMENT;
DELETE FROM shop WHERE id = 1;
ALTER TABLE till DROP FOREIGN KEY owner;
ALTER TABLE till DROP COLUMN shop_id;
ALTER TABLE till ADD COLUMN shop_id bigint;
INSERT INTO till VALUES (30,2);
--! sync
--! equal
