import { requireInstalled } from '../../core/package-files.ts';
import { driver } from './driver.ts';

export type Value = string | number | Uint8Array | null;

type Parameter = Value | bigint;

export interface Statement {
  run(...values: Parameter[]): { lastInsertRowid: number; changes: number };
  get(...values: Parameter[]): unknown;
  all(...values: Parameter[]): unknown[];
  iterate(): Iterable<unknown>;
  columns(): { name: string }[];
  setReturnArrays(enabled: boolean): void;
  setReadBigInts(enabled: boolean): void;
}

interface Connection {
  readonly isTransaction: boolean;
  exec(sql: string): void;
  prepare(sql: string): Statement;
  applyChangeset(changeset: Uint8Array, options: { onConflict(): number }): boolean;
  close(): void;
}

const SQLITE_CHANGESET_OMIT = 0;

type DriverModule = { DatabaseSync: new (path: string) => Connection };

/**
 * A connection that prepares each statement once. Rows are tuples, which cost half as much.
 *
 * Unless it just picks a row by its key, write a parameter as `+?`. Given a bare one, SQLite may plan the statement
 * anew at each run, which costs ten times what running it does.
 */
export class Database {
  readonly #connection: Connection;
  readonly #statements = new Map<string, Statement>();

  constructor(path: string) {
    const { DatabaseSync } = requireInstalled(driver().specifier) as DriverModule;
    this.#connection = new DatabaseSync(path);
  }

  get isInTransaction(): boolean {
    return this.#connection.isTransaction;
  }

  exec(sql: string): void {
    this.#connection.exec(sql);
  }

  run(sql: string, ...values: Value[]): void {
    this.#prepared(sql).run(...values);
  }

  /** Returns how many rows it changed. */
  change(sql: string, ...values: Value[]): number {
    return this.#prepared(sql).run(...values).changes;
  }

  /** Returns the new row's `rowid`. */
  insert(sql: string, ...values: Value[]): number {
    return this.#prepared(sql).run(...values).lastInsertRowid;
  }

  get<Tuple extends Value[]>(sql: string, ...values: Value[]): Tuple | undefined {
    return this.#prepared(sql).get(...values) as Tuple | undefined;
  }

  all<Tuple extends Value[]>(sql: string, ...values: Value[]): Tuple[] {
    return this.#prepared(sql).all(...values) as Tuple[];
  }

  iterate<Tuple extends Value[]>(sql: string): Iterable<Tuple> {
    return this.#prepared(sql).iterate() as Iterable<Tuple>;
  }

  /** The first column of the first row. */
  value<T extends Value>(sql: string, ...values: Value[]): T | undefined {
    return this.get<[T]>(sql, ...values)?.[0];
  }

  /** The first column of every row. */
  values<T extends Value>(sql: string, ...values: Value[]): T[] {
    return this.all<[T]>(sql, ...values).map(([value]) => value);
  }

  transaction<T>(mode: 'IMMEDIATE' | 'DEFERRED', work: () => T): T {
    this.run(`BEGIN ${mode}`);
    try {
      const result = work();
      this.run('COMMIT');
      return result;
    } catch (error) {
      // After some errors, such as a full disk, SQLite has already rolled back.
      if (this.#connection.isTransaction) this.exec('ROLLBACK');
      throw error;
    }
  }

  /**
   * Whether a commit would now fail on a deferred foreign key. The drivers show SQLite's count of
   * those only here: applying a changeset, even an empty one, reports them as a conflict. Every
   * statement has to be prepared again afterwards.
   */
  breaksDeferredKeys(): boolean {
    let isBroken = false;
    this.#connection.applyChangeset(new Uint8Array(), {
      onConflict() {
        isBroken = true;
        return SQLITE_CHANGESET_OMIT;
      },
    });
    return isBroken;
  }

  /** A statement that this connection does not keep. */
  prepare(sql: string): Statement {
    const statement = this.#connection.prepare(sql);
    statement.setReturnArrays(true);
    return statement;
  }

  close(): void {
    this.#statements.clear();
    this.#connection.close();
  }

  #prepared(sql: string): Statement {
    let statement = this.#statements.get(sql);
    if (!statement) this.#statements.set(sql, (statement = this.prepare(sql)));
    return statement;
  }
}
