-- `types` gives a column another destination type, also when the rule comes after the first copy.
--! on mysql
CREATE TABLE wallet (id int PRIMARY KEY, active tinyint(1));
INSERT INTO wallet VALUES (1,1),(2,0),(3,NULL);
--! sync
--! equal
--! config {tables: {rules: [{match: "@.wallet", types: {active: boolean}}]}}
--! sync
INSERT INTO wallet VALUES (4,1);
--! sync
--! type wallet active boolean
--! rows wallet id,active [[1,true],[2,false],[3,null],[4,true]]
