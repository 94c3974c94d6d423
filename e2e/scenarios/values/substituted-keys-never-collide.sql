-- Two keys that would be clamped to one value fail their table, and the override that the reason names mends it.
--! on postgres
CREATE TABLE other (id int PRIMARY KEY);
CREATE TABLE term (ends date PRIMARY KEY, n int);
INSERT INTO term VALUES ('9999-12-31',1);
--! sync
INSERT INTO term VALUES ('infinity',2);
INSERT INTO other VALUES (1);
--! sync 3
--! status term failed
--! reason term types
--! rows term ends,n [["9999-12-31",1]]
--! equal other
--! config {tables: {rules: [{match: "@.term", types: {ends: string}}]}}
--! sync
--! rows term ends,n [["9999-12-31",1],["infinity",2]]
