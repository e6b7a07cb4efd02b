-- The tables are those of pgbench's own benchmark. Each row's version is the transaction that last wrote it.
CREATE TABLE branch  (id bigint PRIMARY KEY, balance bigint NOT NULL DEFAULT 0, version bigint NOT NULL DEFAULT 0);
CREATE TABLE teller  (LIKE branch INCLUDING ALL, branch bigint REFERENCES branch);
CREATE TABLE account (LIKE branch INCLUDING ALL, note text);
CREATE TABLE history (id bigserial PRIMARY KEY, account bigint, delta int, version bigint NOT NULL DEFAULT 0);

INSERT INTO branch SELECT generate_series(1, 4);
INSERT INTO teller (id, branch) SELECT n, 1 + n % 4 FROM generate_series(1, 40) n;
-- One note in a hundred is large enough to be stored apart from its row, so the stream leaves it out.
INSERT INTO account (id, note)
SELECT n, (SELECT string_agg(md5(n || ' ' || part), '') FROM generate_series(1, CASE n % 100 WHEN 0 THEN 200 ELSE 1 END) part)
FROM generate_series(1, 10000) n;

-- The journal is the source's own account of what changed. Onset does not follow it.
CREATE TABLE journal (change text NOT NULL);

CREATE FUNCTION journal() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_OP = 'DELETE' OR OLD.id <> NEW.id THEN
        INSERT INTO journal VALUES (concat_ws(' ', TG_TABLE_NAME, 'deleted', OLD.id, OLD.version));
    END IF;
    IF TG_OP = 'DELETE' THEN
        RETURN OLD;
    END IF;
    NEW.version := txid_current();
    INSERT INTO journal VALUES (concat_ws(' ', TG_TABLE_NAME, CASE WHEN OLD.id = NEW.id THEN 'updated' ELSE 'created' END, NEW.id, NEW.version));
    RETURN NEW;
END $$;

CREATE TRIGGER journal BEFORE INSERT OR UPDATE OR DELETE ON branch  FOR EACH ROW EXECUTE FUNCTION journal();
CREATE TRIGGER journal BEFORE INSERT OR UPDATE OR DELETE ON teller  FOR EACH ROW EXECUTE FUNCTION journal();
CREATE TRIGGER journal BEFORE INSERT OR UPDATE OR DELETE ON account FOR EACH ROW EXECUTE FUNCTION journal();
CREATE TRIGGER journal BEFORE INSERT OR UPDATE OR DELETE ON history FOR EACH ROW EXECUTE FUNCTION journal();
