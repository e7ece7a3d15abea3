/** Whether other people can log in to this machine, and so read whatever the embedded server holds. */
import { readdirSync, readFileSync } from 'node:fs';
import { userInfo } from 'node:os';
import { basename, dirname } from 'node:path';

/** The user ids that Linux gives to people, and not to services. */
const PEOPLE = { from: 1000, to: 59_999 };
const NO_LOGIN = /\/(nologin|false|true|sync)$/;
/** What macOS and Windows keep beside people's folders. */
const NOT_A_PERSON = /^(\..*|Shared|Guest|Deleted Users|Public|Default.*|All Users|desktop\.ini)$/i;

/** Returns true if the accounts cannot be read. */
export function hasOtherUsers(): boolean {
  try {
    const { uid, homedir } = userInfo();
    return process.platform === 'linux'
      ? listsOtherUsers(readFileSync('/etc/passwd', 'utf8'), uid)
      : readdirSync(dirname(homedir)).some((name) => name !== basename(homedir) && !NOT_A_PERSON.test(name));
  } catch {
    return true;
  }
}

export function listsOtherUsers(passwd: string, ownUid: number): boolean {
  const accounts = passwd.split('\n').map((line) => {
    const [, , uid, , , , shell = ''] = line.split(':');
    return { uid: Number(uid), canLogIn: !NO_LOGIN.test(shell) };
  });
  // An account that is not listed comes from a directory, such as LDAP, which has other people too.
  if (!accounts.some(({ uid }) => uid === ownUid)) return true;
  return accounts.some(
    ({ uid, canLogIn }) => canLogIn && uid !== ownUid && uid >= PEOPLE.from && uid <= PEOPLE.to,
  );
}
