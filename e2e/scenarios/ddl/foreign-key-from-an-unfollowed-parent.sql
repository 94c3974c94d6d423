-- A cascade is followed even when the table that starts it is not.
--! on postgres mysql
--! config {tables: {exclude: ["@.author"]}}
CREATE TABLE author (id int PRIMARY KEY);
CREATE TABLE book (id int PRIMARY KEY, author_id int, FOREIGN KEY (author_id) REFERENCES author (id) ON DELETE CASCADE);
INSERT INTO author VALUES (1),(2);
INSERT INTO book VALUES (10,1),(20,2);
--! sync
DELETE FROM author WHERE id = 1;
--! sync
--! equal book
--! absent author
