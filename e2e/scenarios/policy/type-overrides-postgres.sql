-- `types` gives a column another destination type, in the copy and in the log.
--! on postgres
--! config {tables: {rules: [{match: "@.wallet", types: {balance: "decimal(20,4)", opened: string}}]}}
CREATE TABLE wallet (id int PRIMARY KEY, balance numeric, opened date);
INSERT INTO wallet VALUES (1,12.5,'infinity');
--! sync
INSERT INTO wallet VALUES (2,-0.0001,'2024-02-29');
--! sync
--! type wallet balance decimal(20, 4)
--! rows wallet id,balance,opened [[1,"12.5000","infinity"],[2,"-0.0001","2024-02-29"]]
