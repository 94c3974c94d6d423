-- An application's migrations as its frameworks write them, met one at a time and many at once.
--! on mysql

-- Rails.
CREATE TABLE `schema_migrations` (`version` varchar(255) NOT NULL PRIMARY KEY) ENGINE=InnoDB DEFAULT CHARSET=utf8;
CREATE TABLE `users` (`id` int(11) NOT NULL AUTO_INCREMENT PRIMARY KEY, `email` varchar(100) DEFAULT '' NOT NULL, `first_name` varchar(50), `last_name` varchar(50),
  `admin` tinyint(1) DEFAULT 0, `settings` text, `created_at` datetime NOT NULL) ENGINE=InnoDB DEFAULT CHARSET=latin1;
CREATE TABLE `posts` (`id` int(11) NOT NULL AUTO_INCREMENT PRIMARY KEY, `user_id` int(11), `title` varchar(80), `body` text, `state` int(11) DEFAULT 0,
  `price` float) ENGINE=InnoDB DEFAULT CHARSET=utf8;
INSERT INTO `schema_migrations` VALUES ('20150101000000');
INSERT INTO users (email, first_name, last_name, admin, settings, created_at) VALUES
  ('Ada@Example.com','Adèle','Œuvre',1,'{"theme":"dark"}','2015-01-02 03:04:05'),('bo@example.com','Bo',NULL,0,NULL,'2015-06-30 23:59:59'),
  ('cy@example.com','Çy','€',NULL,'{}','2016-02-29 12:00:00');
INSERT INTO posts (user_id, title, body, state, price) VALUES (1,'one  ','本文',0,0.1),(2,'two',REPEAT('é',20000),1,19.99),(3,'three',NULL,2,NULL),(1,'four','',NULL,1e10);
--! sync
--! equal

ALTER TABLE `users` ADD `full_name` varchar(120) AFTER `email`;
UPDATE `users` SET `full_name` = CONCAT_WS(' ', `first_name`, `last_name`);
ALTER TABLE `users` CHANGE `full_name` `full_name` varchar(120) NOT NULL, DROP COLUMN `first_name`, DROP COLUMN `last_name`;
INSERT INTO `schema_migrations` VALUES ('20150301000000');
--! sync
--! equal

ALTER TABLE `users` CONVERT TO CHARACTER SET utf8mb4 COLLATE utf8mb4_unicode_ci;
INSERT INTO users (email, full_name, settings, created_at) VALUES ('di@example.com','😀 山田','{"n": 1.10}','2016-03-01');
--! sync
--! equal users

-- Each of these changes values that no row event shows.
ALTER TABLE `posts` CHANGE `price` `price` double;
--! sync
--! equal posts
ALTER TABLE `posts` MODIFY `title` char(80);
--! sync
--! equal posts
SET @mode = @@sql_mode, sql_mode = '';
ALTER TABLE `posts` MODIFY `state` int NOT NULL;
SET sql_mode = @mode;
--! sync
--! equal posts

ALTER TABLE `users` CHANGE `settings` `settings` json DEFAULT NULL, CHANGE `created_at` `created_at` datetime(6) NOT NULL;
UPDATE users SET created_at = '2015-01-02 03:04:05.678901' WHERE id = 1;
ALTER TABLE `posts` CHANGE `id` `id` bigint NOT NULL AUTO_INCREMENT, AUTO_INCREMENT = 5000000000;
INSERT INTO posts (user_id, title, state) VALUES (4,'past 32 bits',0);
ALTER TABLE `posts` ADD `price_cents` bigint DEFAULT 0 NOT NULL;
UPDATE `posts` SET `price_cents` = ROUND(`price` * 100) WHERE `price` IS NOT NULL;
ALTER TABLE `posts` DROP COLUMN `price`, CHANGE `price_cents` `price` bigint DEFAULT 0 NOT NULL;
CREATE INDEX `index_posts_on_user_id` ON `posts` (`user_id`);
ALTER TABLE `posts` ADD CONSTRAINT `fk_rails_5b5ddfd518` FOREIGN KEY (`user_id`) REFERENCES `users` (`id`) ON DELETE CASCADE ON UPDATE CASCADE;
UPDATE users SET id = 20 WHERE id = 2;
BEGIN; UPDATE posts SET state = 7 WHERE id = 1; SAVEPOINT active_record_1; DELETE FROM posts; ROLLBACK TO SAVEPOINT active_record_1;
UPDATE posts SET title = 'kept' WHERE id = 3; COMMIT;
-- Text that was stored under the wrong character set is reread by way of bytes.
ALTER TABLE `posts` MODIFY `body` mediumblob;
ALTER TABLE `posts` MODIFY `body` mediumtext CHARACTER SET latin1;
--! sync
--! equal

-- Django: defaults that last for one statement.
CREATE TABLE `shop_order` (`id` integer AUTO_INCREMENT NOT NULL PRIMARY KEY, `user_id` integer NULL, `total` numeric(8, 2) NOT NULL,
  `billing` varchar(40) NOT NULL, `shipping` varchar(40) NOT NULL, `placed` date NOT NULL);
CREATE TABLE `shop_order_tags` (`id` bigint AUTO_INCREMENT NOT NULL PRIMARY KEY, `order_id` integer NOT NULL, `tag` varchar(20) NOT NULL);
ALTER TABLE `shop_order` ADD CONSTRAINT `shop_order_user_id_fk` FOREIGN KEY (`user_id`) REFERENCES `users` (`id`) ON DELETE SET NULL;
INSERT INTO `shop_order` VALUES (1,1,10.25,'b1','s1','2018-01-01'),(2,3,999999.99,'b2','s2','2019-12-31'),(3,20,0,'b3','s3','2020-02-29');
INSERT INTO `shop_order_tags` (`order_id`, `tag`) VALUES (1,'gift'),(1,'rush'),(2,'gift');
--! sync
--! equal
ALTER TABLE `shop_order` ADD COLUMN `currency` varchar(3) DEFAULT 'EUR' NOT NULL;
ALTER TABLE `shop_order` ALTER COLUMN `currency` DROP DEFAULT;
--! sync
--! equal shop_order
-- Two columns trade names, then names and places together, which leaves the log's shape as it was.
UPDATE `shop_order` SET `billing` = 'before the swap' WHERE `id` = 1;
ALTER TABLE `shop_order` RENAME COLUMN `billing` TO `shipping`, RENAME COLUMN `shipping` TO `billing`;
UPDATE `shop_order` SET `billing` = 'after the swap' WHERE `id` = 2;
--! sync
--! equal shop_order
ALTER TABLE `shop_order` CHANGE `billing` `shipping` varchar(40) NOT NULL AFTER `total`, CHANGE `shipping` `billing` varchar(40) NOT NULL;
UPDATE `shop_order` SET `billing` = 'after the second' WHERE `id` = 3;
--! sync
--! equal shop_order
--! kill
ALTER TABLE `shop_order` MODIFY `total` numeric(12, 2) NOT NULL;
INSERT INTO `shop_order` (`total`, `billing`, `shipping`, `placed`, `currency`) VALUES (9999999999.99,'b4','s4','2021-01-01','JPY');
ALTER TABLE `shop_order` MODIFY `total` numeric(14, 1) NOT NULL;
SET time_zone = '+09:00';
ALTER TABLE `shop_order` MODIFY `placed` timestamp(3) NULL, ADD COLUMN `seen` datetime(6) DEFAULT CURRENT_TIMESTAMP(6);
SET time_zone = DEFAULT;
UPDATE `shop_order` SET `seen` = '2022-01-01' WHERE `id` = 1;
ALTER TABLE `shop_order` DROP COLUMN `seen`, ADD COLUMN `seen` datetime(6);
UPDATE `shop_order` SET `seen` = '2023-01-01' WHERE `id` = 2;
ALTER TABLE `shop_order_tags` DROP COLUMN `id`, ADD PRIMARY KEY (`tag`, `order_id`);
UPDATE `shop_order_tags` SET `tag` = 'slow' WHERE `tag` = 'rush';
DELETE FROM users WHERE id = 3;
--! sync
--! equal

-- Prisma: comments before each statement, camel case, enums redefined.
/* CreateTable */ CREATE TABLE `Account` (`id` VARCHAR(191) NOT NULL, `userId` INTEGER NOT NULL, `role` ENUM('USER', 'admin', 'LEGACY') NOT NULL DEFAULT 'USER',
  `createdAt` DATETIME(3) NOT NULL DEFAULT CURRENT_TIMESTAMP(3), PRIMARY KEY (`id`)) DEFAULT CHARACTER SET utf8mb4 COLLATE utf8mb4_unicode_ci;
INSERT INTO `Account` (`id`, `userId`, `role`) VALUES ('ck1',1,'admin'),('ck2',4,'LEGACY'),('ck3',20,'USER');
--! sync
--! equal
-- Only the case of a label changes, and with it every row that holds the label.
ALTER TABLE `Account` MODIFY `role` ENUM('USER', 'ADMIN', 'LEGACY') NOT NULL DEFAULT 'USER';
--! sync
--! equal Account
ALTER TABLE `Account` MODIFY `role` ENUM('USER', 'ADMIN', 'LEGACY', 'GUEST') NOT NULL DEFAULT 'USER';
UPDATE `Account` SET `role` = 'GUEST' WHERE `role` = 'LEGACY';
/*
  Warnings: ALTER TABLE `users` DROP COLUMN `email` is not what this does.
*/ ALTER TABLE `Account` MODIFY `role` ENUM('GUEST', 'USER', 'ADMIN') NOT NULL DEFAULT 'USER';
INSERT INTO `Account` (`id`, `userId`) VALUES ('ck4',4);
ALTER TABLE `Account` DROP PRIMARY KEY,
    DROP COLUMN `id`,
    ADD COLUMN `id` INTEGER NOT NULL AUTO_INCREMENT,
    ADD PRIMARY KEY (`id`);
DELETE FROM `Account` WHERE `userId` = 1;
ALTER TABLE `Account` CHANGE `USERID` `userid` INTEGER NOT NULL;
UPDATE `Account` SET `userid` = 5 WHERE `role` = 'GUEST';
--! sync
--! equal

-- Laravel: lower case, unsigned keys, generated columns, and names that need their quotes.
create table `注文 明細` (`番号` int unsigned not null auto_increment primary key, `order` enum('new', 'it''s, paid') not null default 'new',
  `a.b` int null comment 'it''s; drop column `order`', `say ``when``` time null, `naïve €` decimal(8, 2) null, `flags` set('a', 'b') null)
  default character set utf8mb4 collate 'utf8mb4_unicode_ci';
insert into `注文 明細` (`order`, `a.b`, `say ``when```, `naïve €`, `flags`) values ('it''s, paid',1,'08:30',1.50,'a,b'),('new',2,NULL,NULL,'');
--! sync
--! equal
alter table `注文 明細` rename column `a.b` to `a b`, add `a.b` varchar(10) not null default '新' after `番号`, modify `番号` bigint unsigned not null auto_increment;
insert into `注文 明細` (`番号`, `a b`) values (18000000000000000000,3);
alter table `注文 明細` add `gross` decimal(10, 3) as (`naïve €` * 1.1) stored, add `twice` int as (`a b` * 2), add (`x` bit(3) default b'101', `y` year null);
update `注文 明細` set `a b` = 10 where `番号` = 1;
rename table `shop_order` to `orders`;
update `orders` set `currency` = 'USD' where `id` = 1;
--! sync
--! equal
--! status shop_order dropped
alter table `注文 明細` modify `gross` decimal(10, 3) as (`naïve €` * 1.2) stored;
--! sync
--! equal

-- Flyway: plain SQL by hand, with prepared and stored DDL, partitioning after the fact and table swaps.
CREATE TABLE events (id bigint PRIMARY KEY, yr int NOT NULL, kind varchar(10));
INSERT INTO events VALUES (1,2022,'a'),(2,2023,'b'),(3,2023,'c'),(4,2024,'d'),(5,2025,'e');
CREATE TABLE rates_blue (code char(3) PRIMARY KEY, rate decimal(10,4));
CREATE TABLE rates_green LIKE rates_blue;
INSERT INTO rates_blue VALUES ('EUR',1),('JP',160.5);
INSERT INTO rates_green VALUES ('EUR',1),('USD',1.0825);
--! sync
--! equal
ALTER TABLE events DROP PRIMARY KEY, ADD PRIMARY KEY (id, yr) PARTITION BY RANGE (yr)
  (PARTITION p22 VALUES LESS THAN (2023), PARTITION p23 VALUES LESS THAN (2024), PARTITION rest VALUES LESS THAN MAXVALUE);
INSERT INTO events VALUES (1,2024,'same id');
RENAME TABLE rates_blue TO rates_swap, rates_green TO rates_blue, rates_swap TO rates_green;
UPDATE rates_blue SET rate = 1.1 WHERE code = 'USD';
--! sync
--! equal
CREATE TABLE events_archive LIKE events;
ALTER TABLE events_archive REMOVE PARTITIONING;
INSERT INTO events_archive VALUES (100,2023,'loaded');
--! sync
ALTER TABLE events EXCHANGE PARTITION p23 WITH TABLE events_archive;
--! sync
--! equal
--! stop
ALTER TABLE events REORGANIZE PARTITION rest INTO (PARTITION p24 VALUES LESS THAN (2025), PARTITION rest VALUES LESS THAN MAXVALUE);
ALTER TABLE events DROP PARTITION p22;
SET @ddl = 'ALTER TABLE events ADD COLUMN weight float DEFAULT 0.1 FIRST'; PREPARE ddl FROM @ddl; EXECUTE ddl; DEALLOCATE PREPARE ddl;
CREATE PROCEDURE migrate() BEGIN ALTER TABLE posts ADD COLUMN slug varchar(20) NOT NULL DEFAULT 'untitled'; UPDATE posts SET slug = title WHERE id = 1; END;
CALL migrate(); DROP PROCEDURE migrate;
SET sql_mode = 'ANSI_QUOTES';
ALTER TABLE "posts" RENAME COLUMN "state" TO "status", ALGORITHM = COPY;
SET sql_mode = @mode;
OPTIMIZE TABLE posts;
REPLACE INTO rates_green VALUES ('eur',2);
INSERT INTO rates_green VALUES ('JP',0) ON DUPLICATE KEY UPDATE rate = rate * 2;
ALTER TABLE rates_blue ADD COLUMN origin varchar(8) DEFAULT 'bank', RENAME TO rates;
CREATE TABLE post_counts AS SELECT user_id, COUNT(*) AS posts FROM posts GROUP BY user_id;
ALTER TABLE post_counts ADD PRIMARY KEY (user_id);
--! sync
--! equal
REPLACE INTO users (id, email, full_name, created_at) VALUES (1,'again@example.com','Again','2026-01-01');
--! sync
--! equal
SET foreign_key_checks = 0;
TRUNCATE users;
DROP TABLE IF EXISTS never_there, rates, post_counts;
SET foreign_key_checks = 1;
INSERT INTO users (email, full_name, created_at) VALUES ('new@example.com','New','2026-01-01');
--! sync
--! equal
--! status post_counts dropped
--! waiting
